"""Methods that fit one flat to each cluster directly, in time linear in the rows."""
