"""Early warning from health records: import, features, training, scoring and explanation."""
