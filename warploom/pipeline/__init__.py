"""A run's logic, free of Prefect. The direct calls and the flow both come here."""
