"""Users' tables of scores: reading their files, recognising their columns, writing results."""
