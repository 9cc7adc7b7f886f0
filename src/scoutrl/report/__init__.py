"""Results for people: text, plots and the HTML page."""
