"""What results depend on besides the spec: code, data and packages."""
