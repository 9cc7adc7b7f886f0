"""What a data scientist asks next: how policies compare, what one objective costs another, and what to collect."""
