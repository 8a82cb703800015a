"""How is a plan carried out? One loop: ask the protocol, train what is missing, ask again."""
