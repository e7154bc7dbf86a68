"""LTI 1.3: signing in from a course system, its class list, and its gradebook."""
