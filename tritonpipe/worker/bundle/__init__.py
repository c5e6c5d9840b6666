"""A kernel with all that it refers to, as JSON: `lift` writes it and `restore` reads it.

`definitions` holds functions, modules and classes by a key that is their name, made unique with
`#2` and so on. The kernel's key is the bundle's `name`. A value is one of:

    null, true, 1, 1.5, "text"   itself
    "tl.float32"                 a dtype
    [...]                        a tuple
    {"function": key}            a definition
    {"import": "module:name"}    a part of Triton or of the standard library
    {"layout": text}             one of Gluon's layouts, as a call of its class
    {"unavailable": why}         what could not be lifted, which fails where it is used
    {tag: content}               the rest; `Restored.value` lists the tags

A kernel that its file only defines also has `configs`: the values of each of its autotuner's.
"""

VERSION = 1
