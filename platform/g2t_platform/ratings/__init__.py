"""Human evaluation: writes blind rating sheets and analyses the completed ones."""
