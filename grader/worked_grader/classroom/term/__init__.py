"""A term's marks, from the folders that its weeks were graded into. Those are only ever read.

`plan` says which folders count and how much, `weeks` reads them, and `people` finds each student in
all of them. `standings` gives each their marks, `totals` adds those up, and `output` writes them.
"""
