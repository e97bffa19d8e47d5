select :dt as week, 1 as orders
