"""How closely the native simulators follow those of Gymnasium."""
