#line 0
#error on line zero
