"""What a vendor's columns mean."""
