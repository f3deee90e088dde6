"""The loop that joins planner, engine, journal and views."""
