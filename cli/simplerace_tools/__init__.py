"""The work behind the commands. It prints nothing: it returns results, and logs its remarks."""
