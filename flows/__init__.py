"""Prefect flows, one for each user job."""
