"""What an admin can ask and do."""
