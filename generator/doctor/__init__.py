"""`gen doctor`: the privileges that a target needs, and a trial of them and of our assumptions in a workspace."""
