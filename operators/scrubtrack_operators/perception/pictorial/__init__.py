"""Pictorial structures: people in colour and depth, by a flexible mixture of parts."""
