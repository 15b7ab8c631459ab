"""Which genes matter: attribution, panels, stability and co-expression."""
