"""Records in the forms that models need. These are private, and no account is taken from them."""
