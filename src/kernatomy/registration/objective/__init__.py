"""What a level minimises: the image term, and the further terms in `terms/`."""
