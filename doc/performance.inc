.. Written by utils/benchmark.

Measured on AMD EPYC with a Release build.

===============================================================  =======================  ==============  ==========
Whole runs                                                       Measured                 Target          Verdict
===============================================================  =======================  ==============  ==========
No network, a request                                            33 E (5.1 µs, E 152 ns)  at most 50 E    met
The same with a prefix cache under eviction and a profile table  58 E (6.1 µs, E 104 ns)  at most 150 E   met
``flow`` on ``wan``, a request                                   90 E (9.2 µs, E 102 ns)  at most 300 E   met
Speed of ``flow`` against ``tcp``                                1,483x                   over 200x       met
``tcp`` against bare sockets                                     1.34x (18,680 tokens/s)  at most 1.15x   **missed**
A ``tcp`` token, 1,000 clients against 32                        1.84x                    at most 2.5x    met
1,000,000 requests against 100,000                               8.42x                    at most 11x     met
Memory for 1,000,000                                             118 MB                   at most 150 MB  met
The same growth under ``flow``                                   8.42x                    at most 11x     met
The same memory under ``flow``                                   131 MB                   at most 150 MB  met
A request with 100,000 queued, ``fcfs``                          1.54x                    at most 2x      met
A request with 100,000 queued, ``priority``                      1.54x                    at most 2x      met
A request with 100,000 queued, ``shortest``                      2.11x                    at most 2x      **missed**
A request with 100,000 queued, ``fair``                          1.86x                    at most 2x      met
Set-up of 10,000 ``flow`` clients against bare nodes and links   1.32x                    at most 1.5x    met
A request under ``flow``, 64 servers against one                 2.48x (22.9 µs)          at most 3x      met
===============================================================  =======================  ==============  ==========

=========================================  ======  ====
Parts                                      ns      E
=========================================  ======  ====
An empty event (E)                         199     1.0
Drawing a synthetic request                422     2.1
Pricing a step with the default GPU model  24      0.1
A request in the engine                    2,305   11.6
The same, token by token                   10,388  52.2
Encoding a token for the wire              53      0.3
A 512-token prompt over ``flow``           561     2.8
A 32k-token prompt over ``flow``           17,053  85.6
A 512 MiB transfer over ``flow``           1,652   8.3
=========================================  ======  ====
