scheduler: greedy
