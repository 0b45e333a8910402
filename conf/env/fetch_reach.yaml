name: fetch_reach
id: gymnasium_robotics:FetchReach-v4
reuse: true
