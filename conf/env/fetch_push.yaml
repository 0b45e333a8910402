name: fetch_push
id: gymnasium_robotics:FetchPush-v4
reuse: true
