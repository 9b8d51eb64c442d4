"""Config to plan to tasks; train and predict."""
