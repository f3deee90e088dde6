# Simulated annealing on the Rastrigin function in 5 dimensions.
function cost(v) { return v * v + 10 - 10 * cos(6.283185307 * v) }

BEGIN {
    srand(seed + 1)
    for (i = 0; i < 5; i++) { x[i] = 10 * rand() - 5; energy += cost(x[i]) }
    for (round = 1; round <= 20; round++) {
        for (move = 0; move < 200; move++) {
            i = int(5 * rand())
            tried = x[i] + reach * (2 * rand() - 1)
            change = cost(tried) - cost(x[i])
            if (change < -temperature / round * log(1 - rand())) { x[i] = tried; energy += change }
        }
        printf "round %d: energy %g\n", round, energy
        fflush()  # or the lines would come only at the end, too late to stop a poor run
    }
}
