name: carracing
id: CarRacing-v3
one_sided_actions: [2]    # the brake
