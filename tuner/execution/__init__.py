"""Where do runs train? Ray, resources, staging and launching."""
