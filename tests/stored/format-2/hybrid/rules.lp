% Found in 88 facts of the data set 28a45b9cc844407d, so it cannot be tested on them. Sample: ArpZLGA3BO+B3n/6BrajNSdtCkqKk95DDDNQGqMkDYSPn2V8E2prbDXkE3BaSucHFH7ai/pAGCwzuwuAGbcK2wIAGlelUFUMG6qhoLVOHAO2zwPmIERbcDlZIFATEifPIKeZoMzUIlnPuUNGIozN3TDoIpvC/7C9I79CGEIFKL9oYxgONL8pdZu8N3KP4JbEOcvPnvmxOgSvbY0lOkdzuBSrO2h/1lAaO7+rp5ecPOiWjSR0RCPBd8CpRGVY5W64RKsL8pHpRcUN6qEFTKvjSbsjXYwLgv62XbH+5prdXnIoVMDQX1cIPLizX6HHzwYEYFnk+/Q5Zs7IdMtAZu8kzIcGaUIMIiYeadqOm5iha2HTzg+FbKiVw9jObtnR/ao2cnPzZ+fycue/jBxnc513dl0zd8JJt/vcf07ocpC5hZzzan21kRiECzLSlay4r+EDmLq5QCOXmSEYl2pOmb8lOymImly5L/6zmqLnVFmAn2F+qWoeoKs6oQd0oT6pHi7koY97WUGuqWf2ii1eqxEAGYRTrFydld9nrH26z/5Hsgw7i9Xrvii3vs7qv8HAJCWtwelLvQLhwnc/87AUw3SJg6G6x3n1FzS41TbXKOHV3lUI+9uM3nTj9EPx31AQi7ye6gMcZ0A/7GZKW1gf7QuQx4DX9ZVx92OW9rGr3nls90OlseDZ/ZNkwFxT/uHJxpNM
% Rules that `neurosym rules mine` found. Each holds only as often as its confidence says.
% #count{X;A;Y} = 3 says that the three are different entities.

near(X,Y) :- near(Y,X), X != Y.  % confidence 0.8235, support 28
near(X,Y) :- near(X,A), near(A,Y), #count{X;A;Y} = 3.  % confidence 0.8000, support 32
near(X,Y) :- near(X,A), near(Y,A), #count{X;A;Y} = 3.  % confidence 0.7750, support 31
near(X,Y) :- near(A,X), near(A,Y), #count{X;A;Y} = 3.  % confidence 0.7750, support 31
near(X,Y) :- near(A,X), near(Y,A), #count{X;A;Y} = 3.  % confidence 0.7500, support 30
near(X,Y) :- next(X,A), next(Y,A), #count{X;A;Y} = 3.  % confidence 0.7083, support 34
near(X,Y) :- next(A,X), next(A,Y), #count{X;A;Y} = 3.  % confidence 0.7083, support 34

next(X,Y) :- near(A,X), next(A,Y), #count{X;A;Y} = 3.  % confidence 0.8500, support 51
next(X,Y) :- near(X,A), next(A,Y), #count{X;A;Y} = 3.  % confidence 0.8305, support 49
next(X,Y) :- next(X,A), near(A,Y), #count{X;A;Y} = 3.  % confidence 0.8305, support 49
next(X,Y) :- next(X,A), near(Y,A), #count{X;A;Y} = 3.  % confidence 0.8305, support 49
