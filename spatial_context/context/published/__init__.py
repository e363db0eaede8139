"""The Context Comprehension System of Thippur et al., as published."""
