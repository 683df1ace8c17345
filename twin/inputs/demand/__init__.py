"""Records of demand: views, uploads and catalogues."""
