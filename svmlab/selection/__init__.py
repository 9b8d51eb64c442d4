"""Recipes, searches and leave-one-out."""
