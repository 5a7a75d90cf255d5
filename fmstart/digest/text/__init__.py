"""The pieces that the digest's text is made of, and keeping foreign text harmless."""
