"""What is shown, in which words, and in which format?"""
