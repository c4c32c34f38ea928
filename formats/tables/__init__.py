"""Tables of points and of numbers, from text, spreadsheets and NumPy."""
