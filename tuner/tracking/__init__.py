"""How does MLflow mirror the store?"""
