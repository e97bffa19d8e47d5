"""Jobs and tasks as types, the references in their texts, and which loads a task runs."""
