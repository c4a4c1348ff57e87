<!-- The layout signs in with the code. -->
