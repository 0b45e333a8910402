defaults: [_evolution]
