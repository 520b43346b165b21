"""The figures by which a registration is judged, and its verdict."""
