"""Pages as they looked: gather their parts, and rewrite them so that nothing runs and nothing leaves."""
