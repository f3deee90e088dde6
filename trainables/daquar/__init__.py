"""DAQUAR (Malinowski and Fritz, 2014) and the models that train on it."""
