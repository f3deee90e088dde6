"""What a sweep needs on machines other than this one: its files, its settings and a way there."""
