"""The plugins that ship with silkline."""
