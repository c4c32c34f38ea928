"""Each controller turns one kind of intent into changes of the models."""
