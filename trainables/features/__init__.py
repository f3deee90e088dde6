"""Image features from a frozen backbone, computed once and shared between runs."""
