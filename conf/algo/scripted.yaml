# A policy that you wrote, such as a rule of thumb. It learns nothing, and takes the same test.
name: scripted
family: scripted
policy: null              # module:function from an observation to an action, or module:Class
