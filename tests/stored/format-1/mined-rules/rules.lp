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
