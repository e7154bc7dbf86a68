"""The course: milestones, late work, marks and gradebooks."""
