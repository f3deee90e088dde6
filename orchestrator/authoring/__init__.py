"""Help with writing a spec: from another tool's file, from a script, and in an editor."""
